"""A short fault campaign. `make chaos` runs the long one."""

from benchmarks import rig
from benchmarks.chaos import Campaign
from scripts.services import Redis, redis_cluster


def test_faults_lose_and_alter_nothing(deployment, kafka, tmp_path):
    with Redis(tmp_path, "--appendonly", "yes") as redis:
        deployment.redis_url = redis.url
        campaign = Campaign(rig.Rig(kafka, redis, tmp_path), deployment, seed=0)
        for fault in ("SIGKILL before writing history", "Redis restarted", "worker frozen", "aborted transactions"):
            campaign.round(fault)
    assert len(campaign.expected) > 200


def test_two_workers_on_a_redis_cluster_of_three(deployment, kafka, redis, tmp_path):
    with redis_cluster(tmp_path) as deployment.redis_url:
        campaign = Campaign(rig.Rig(kafka, redis, tmp_path), deployment, seed=1)
        campaign.round("worker leaves")
    assert len(campaign.expected) > 50
