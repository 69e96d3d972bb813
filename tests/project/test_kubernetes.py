"""The manifests in docker/kubernetes, as far as they can be checked with no cluster."""

import os
import re
import subprocess
import sys
from pathlib import Path

import httpx
import kubernetes_validate
import pytest
import yaml
from kubernetes_validate.utils import latest_version

from tests.programs import free_port, require, running, wait_until
from tests.servers import REDIS_CONFIG

ROOT = Path(__file__).parents[2]
MANIFESTS = {
    (manifest["kind"], manifest["metadata"]["name"]): manifest
    for path in sorted((ROOT / "docker" / "kubernetes").glob("*.yaml"))
    for manifest in yaml.safe_load_all(path.read_text())
}
SECRET = {"api-key": "key", "redis-password": "password"}
SERVERS, REDIS = ("Deployment", "bitspike"), ("StatefulSet", "bitspike-redis")


def container_of(workload):
    [container] = MANIFESTS[workload]["spec"]["template"]["spec"]["containers"]
    return container


def launch_settings(container, local_names):
    """The arguments and variables as the kubelet expands them, with local names put in."""
    env = {}

    def expand(text):
        for name, local in local_names.items():
            text = text.replace(name, str(local))
        return re.sub(r"\$\((\w+)\)", lambda reference: env[reference[1]], text)

    for variable in container["env"]:
        if source := variable.get("valueFrom", {}).get("secretKeyRef"):
            assert ("Secret", source["name"]) in MANIFESTS
        env[variable["name"]] = SECRET[source["key"]] if source else expand(variable["value"])
    return list(map(expand, container["args"])), env | {"PATH": os.environ["PATH"]}


@pytest.mark.parametrize("manifest", MANIFESTS, ids="/".join)
def test_manifests_fit_the_schemas(manifest):
    kubernetes_validate.validate(MANIFESTS[manifest], latest_version(), strict=True)


@pytest.mark.parametrize("workload", [SERVERS, REDIS])
def test_a_service_leads_to_its_pods(workload):
    service, pods = MANIFESTS["Service", workload[1]]["spec"], MANIFESTS[workload]["spec"]
    labels = pods["template"]["metadata"]["labels"]
    assert service["selector"] == pods["selector"]["matchLabels"] == labels
    [port], [exposed] = service["ports"], container_of(workload)["ports"]
    assert (port["targetPort"], port["port"]) == (exposed["name"], exposed["containerPort"])


def test_the_containers_run_and_pass_their_probes(tmp_path):
    config = MANIFESTS["ConfigMap", "bitspike-redis"]["data"]["redis.conf"]
    assert config == re.sub(r"#.*\n", "", REDIS_CONFIG.read_text())
    (tmp_path / "redis.conf").write_text(config)
    redis, servers = container_of(REDIS), container_of(SERVERS)
    assert f"BITSPIKE_PORT={servers['ports'][0]['containerPort']} " in (
        (ROOT / "Dockerfile").read_text()
    )
    redis_port, port = free_port(), free_port()
    local_names = {mount["mountPath"]: tmp_path for mount in redis["volumeMounts"]}
    (program, *arguments), redis_env = launch_settings(redis, local_names)
    store = [require(program), *arguments, "--bind", "127.0.0.1", "--port", redis_port]
    arguments, env = launch_settings(servers, {"bitspike-redis:6379": f"127.0.0.1:{redis_port}"})
    server = [Path(sys.executable).with_name("bitspike"), *arguments]
    env = os.environ | env | {"BITSPIKE_PORT": str(port)}
    *shell, script = redis["readinessProbe"]["exec"]["command"]
    ping = [*shell, script.replace("redis-cli", f"redis-cli -p {redis_port}")]
    # The kubelet names the pod's address, and sends no key.
    http = httpx.Client(
        base_url=f"http://127.0.0.1:{port}", headers={"Host": "10.0.0.5:8000"}, trust_env=False
    )

    def passes(probe):
        return http.get(servers[f"{probe}Probe"]["httpGet"]["path"]).is_success

    with http, running(store, redis_port, env=redis_env) as store_process:
        wait_until(lambda: subprocess.run(ping, env=redis_env).returncode == 0)
        with running(server, port, env=env, cwd=tmp_path):
            wait_until(lambda: passes("startup") and passes("readiness"), 500)
            assert http.put("/v1/streams/s").status_code == 401
            assert http.put("/v1/streams/s", auth=("", SECRET["api-key"])).status_code == 201
            store_process.terminate()
            store_process.wait()
            assert passes("liveness") and not passes("readiness")
            assert subprocess.run(ping, env=redis_env).returncode != 0
