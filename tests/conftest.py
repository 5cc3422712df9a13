"""Real services, started once on free loopback ports. A missing program fails the tests that need it."""

import uuid
from types import SimpleNamespace

import numpy as np
import pytest
import trustme
from cryptography.hazmat.primitives import serialization
from hypothesis import settings

from offline_training.datasets import Dataset
from offline_training.training import train
from scripts import services
from stream_app.engine.loading import load_model
from stream_app.engine.method import CHANGE, Findings, Model
from stream_app.simulation import everyday_phone, simulate
from tests.support import Deployment

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    """Plain text on `address`; TLS with a login on `secure_address`."""
    folder, port = tmp_path_factory.mktemp("kafka"), services.free_port()
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    certificate = authority.issue_cert("127.0.0.1")
    key = serialization.load_pem_private_key(certificate.private_key_pem.bytes(), None)
    pkcs8 = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    (folder / "server.pem").write_bytes(pkcs8 + certificate.cert_chain_pems[0].bytes())
    login = 'org.apache.kafka.common.security.plain.PlainLoginModule required user_worker="secret";'
    more = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": folder / "server.pem",
        "sasl.enabled.mechanisms": "PLAIN",
        "listener.name.sasl_ssl.plain.sasl.jaas.config": login,
    }
    with services.Kafka(folder, listeners={"SASL_SSL": port}, more=more) as server:
        server.secure_address, server.authority = f"127.0.0.1:{port}", folder / "ca.pem"
        yield server


@pytest.fixture(scope="session")
def redis(tmp_path_factory):
    with services.Redis(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture
def prefix():
    """Keeps one test's topics and keys apart from the others'."""
    return f"test-{uuid.uuid4().hex[:8]}"


@pytest.fixture
def deployment(kafka, redis, prefix, tmp_path):
    with Deployment(kafka.address, redis.url, prefix, tmp_path) as deployed:
        yield deployed
        deployed.show_logs()  # pytest prints them if the test failed


@pytest.fixture(scope="session")
def uncutting():
    """A model that finds no changes and calls everything a walk, to test the engine's own rules."""
    segmenter = SimpleNamespace(state=np.dtype("u1"), follow=lambda *_: Findings(np.zeros(0, CHANGE)))
    classifier = SimpleNamespace(classify=lambda pieces: np.ones((len(pieces.rows), 1)))
    return Model("uncutting", ("walk",), segmenter, classifier, "uncutting")


@pytest.fixture(scope="session")
def moisp_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models") / "moisp"
    travellers = simulate(60, duration_s=4 * 3600, phone=everyday_phone, stay_s=(400, 900), seed=99)
    train(Dataset.simulated(travellers), "moisp").save(folder)
    return folder


@pytest.fixture(scope="session")
def moisp(moisp_folder):
    return load_model(moisp_folder)


@pytest.fixture(scope="session")
def endo():
    travellers = simulate(20, duration_s=4 * 3600, phone=everyday_phone, stay_s=(400, 900), seed=99)
    return train(Dataset.simulated(travellers), "endo").model()
