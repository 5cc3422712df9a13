"""Tables whose columns and values are whatever their author chose: CSV, Parquet, JSON and data frames."""
