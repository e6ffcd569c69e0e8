"""The chart against a real kube-apiserver."""

import copy

import pytest

from support.kube import decoded, running_cluster
from support.network import loopback_only
from support.service import wait_for

VALUES = {
    "image": {"repository": "heattrail"},
    "groups": {
        "yard": {"nodeName": "edge-1", "streams": [{"id": "a", "source": "rtsp://u:one@cam/"}]},
        "dock": {"nodeName": "edge-2", "envSecrets": ["logins"], "fileSecrets": ["ca"]},
    },
}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with loopback_only(), running_cluster(tmp_path_factory.mktemp("cluster")) as running:
        yield running


def test_a_release_from_install_to_uninstall(cluster):
    def upgrade():
        cluster.helm("life", "upgrade", "--install", "site", values=values)
        deployments = cluster.objects("life", "deployments")
        return {name: found["spec"]["template"] for name, found in deployments.items()}

    def tokens():
        found = map(decoded, cluster.objects("life", "secrets").values())
        return [secret[key] for secret in found for key in ("token", "viewer_token")]

    def claims():
        found = cluster.objects("life", "persistentvolumeclaims").items()
        return {
            n: c["metadata"]["uid"] for n, c in found if "deletionTimestamp" not in c["metadata"]
        }

    cluster.add_namespace("life", "restricted")
    values = copy.deepcopy(VALUES)
    first_pods, first_tokens, first_claims = upgrade(), tokens(), claims()
    assert set(first_claims) == {"site-yard", "site-dock"}
    assert len(set(first_tokens)) == 4

    values["groups"]["yard"]["streams"][0]["source"] = "rtsp://u:two@cam/"
    pods = upgrade()
    assert pods["site-yard"] != first_pods["site-yard"]
    assert pods["site-dock"] == first_pods["site-dock"]
    assert tokens() == first_tokens

    renamed = values["groups"].pop("yard") | {"storage": {"existingClaim": "site-yard"}}
    values["groups"]["court"] = renamed
    assert set(upgrade()) == {"site-court", "site-dock"}
    assert claims() == first_claims

    cluster.helm("life", "uninstall", "site")
    assert not any(cluster.objects("life", kind) for kind in ("deployments", "secrets", "services"))
    assert claims() == first_claims

    values = VALUES
    assert set(upgrade()) == set(first_pods)
    assert claims() == first_claims


def test_pods_are_restricted_unless_they_ask_for_the_network_or_devices(cluster):
    cluster.add_namespace("strict", "restricted")
    cluster.add_namespace("open", "privileged")
    plugin = {"limits": {"example.com/video": 1}}
    usb = [{"id": "a", "source": "usb://0"}]
    groups = {
        **VALUES["groups"],
        "plugin": {"nodeName": "edge-1", "streams": usb, "resources": plugin},
        "usb": {"nodeName": "edge-2", "streams": usb, "usb": True},
        "gige": {"nodeName": "edge-2", "hostNetwork": True, "settings": {"zmq": "tcp://*:5556"}},
    }
    cluster.helm("open", "install", "site", values={**VALUES, "groups": groups})
    deployments = cluster.objects("open", "deployments")
    assert len(deployments) == len(groups)
    for name, deployment in deployments.items():
        assert cluster.offer_pod("open", deployment).status_code == 201
        answer = cluster.offer_pod("strict", deployment)
        if name in ("site-usb", "site-gige"):
            assert "violates PodSecurity" in answer.text
        else:
            assert answer.status_code == 201, answer.text


def test_a_pod_goes_to_its_node_once_no_other_holds_its_volume_or_camera(cluster):
    def roll_out(**groups):
        pinned = {name: {"nodeName": "gateway-2", **group} for name, group in groups.items()}
        cluster.helm("turns", "upgrade", "--install", "site", values={**VALUES, "groups": pinned})
        cluster.bind_claims("turns")
        for deployment in cluster.objects("turns", "deployments").values():
            cluster.offer_pod("turns", deployment).raise_for_status()

    def camera(source):
        return {"streams": [{"id": "a", "source": source}]}

    def node(group):
        return cluster.objects("turns", "pods")[f"site-{group}"]["spec"].get("nodeName")

    def is_waiting(group):
        return "anti-affinity" in str(cluster.objects("turns", "pods")[f"site-{group}"]["status"])

    cluster.add_namespace("turns", "restricted")
    for name in ("gateway-1", "gateway-2", "gateway-3"):
        cluster.add_node(name)
    # A scheduler for each stage: one that hears of a pod before its claim retries only in minutes.
    roll_out(yard=camera("flir://u:old@cam"))
    with cluster.scheduler():
        assert wait_for(lambda: node("yard")) == "gateway-2"
    cluster.delete_pod("turns", "site-yard", grace_s=30)
    roll_out(
        moved=camera("FLIR://u:new@cam/?x=1"),
        renamed={"storage": {"existingClaim": "site-yard"}},
        other=camera("flir://cam2"),
    )
    with cluster.scheduler():
        wait_for(lambda: is_waiting("moved") and is_waiting("renamed") and node("other"))
    cluster.delete_pod("turns", "site-yard", grace_s=0)
    with cluster.scheduler():
        wait_for(lambda: node("renamed") == node("moved") == "gateway-2")
