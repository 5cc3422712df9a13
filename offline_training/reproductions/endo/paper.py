"""The accuracies that Endo et al. (2016) report, each with its spread, as printed."""

# Table 1: the features, their classifier, and the accuracy on the Kanto data. GeoLife's is in Table 2.
TABLE_1 = {
    "BF": ("tree", "0.771 ± 0.0040"),
    "BF+AF": ("tree", "0.780 ± 0.0030"),
    "BoVW": ("svm", "0.760 ± 0.015"),
    "SDNN": ("logistic", "0.474 ± 0.025"),
    "IDNN": ("logistic", "0.797 ± 0.0060"),
    "BF+AF+IDNN": ("logistic", "0.832 ± 0.0047"),
}
TABLE_2 = {
    "BF": {"logistic": "0.458 ± 0.017", "svm": "0.479 ± 0.013", "tree": "0.632 ± 0.025"},
    "BF+AF": {"logistic": "0.483 ± 0.021", "svm": "0.524 ± 0.0088", "tree": "0.648 ± 0.025"},
    "BoVW": {"logistic": "0.579 ± 0.0055", "svm": "0.602 ± 0.044", "tree": "0.548 ± 0.0087"},
    "SDNN": {"logistic": "0.386 ± 0.014", "svm": "0.386 ± 0.014", "tree": "0.362 ± 0.0096"},
    "IDNN": {"logistic": "0.663 ± 0.029", "svm": "0.649 ± 0.0053", "tree": "0.626 ± 0.0045"},
    "BF+AF+IDNN": {"logistic": "0.679 ± 0.028", "svm": "0.660 ± 0.0058", "tree": "0.659 ± 0.0028"},
}
# By layers, neurons and corruption. The paper prints (3, 100, 0.2) three times.
TABLE_3 = {
    (1, 100, 0.2): "0.633 ± 0.068",
    (2, 100, 0.2): "0.652 ± 0.059",
    (3, 100, 0.2): "0.683 ± 0.059",
    (4, 100, 0.2): "0.677 ± 0.058",
    (5, 100, 0.2): "0.680 ± 0.065",
    (3, 10, 0.2): "0.607 ± 0.091",
    (3, 50, 0.2): "0.657 ± 0.067",
    (3, 200, 0.2): "0.671 ± 0.069",
    (3, 100, 0.0): "0.669 ± 0.057",
    (3, 100, 0.4): "0.687 ± 0.051",
    (3, 100, 0.6): "0.683 ± 0.053",
    (3, 100, 0.8): "0.673 ± 0.052",
}
TABLE_4 = {"without": "0.624 ± 0.033", "with": "0.679 ± 0.028"}
