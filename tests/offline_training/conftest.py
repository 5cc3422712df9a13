import pytest

from offline_training.datasets import Dataset
from stream_app.simulation import Phone, simulate

BEIJING = (39.95, 116.35)


@pytest.fixture(scope="session")
def crowd():
    """A few people in Beijing, with every mode."""
    phone = Phone(interval_s=5)
    return Dataset.simulated(simulate(16, duration_s=4 * 3600, city=BEIJING, phone=phone, stay_s=(400, 900), seed=7))
