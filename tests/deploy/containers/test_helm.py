"""The chart, on a real Kubernetes control plane. There is no kubelet: Podman runs the pods."""

import base64
import json
import os
import secrets

import pytest

from taxobayes import api
from tests.deploy.containers.hosts import CONTAINERS, Host, run
from tests.waiting import eventually
from tests.world import COMMAND, results

CHART = CONTAINERS / "helm/taxobayes"
NAMESPACE = "lab"
REQUIRED = {"image.repository": "taxobayes", "database.claim": "db", "credentials.secret": "keys"}


def settings(values):
    return [f"--set={name}={value}" for name, value in values.items()]


@pytest.fixture(scope="module")
def kubernetes(tool, podman, tmp_path_factory):
    """A namespace that admits only pods of the `restricted` standard, and holds the secret."""
    folder, token = tmp_path_factory.mktemp("kubernetes"), secrets.token_hex(16)
    names = (f"--host=*.{NAMESPACE}.svc", f"--host=*.tb-shard.{NAMESPACE}.svc")
    for made, flags in (("keys", names), ("api", ())):
        run(*COMMAND, "credentials", folder / made, *flags)
    (folder / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
    with Host(folder) as host, pytest.MonkeyPatch.context() as patch:
        patch.setenv("KUBECONFIG", str(folder / "config"))
        server = ("--server=https://127.0.0.1:6443", "--certificate-authority=api/ca.pem")
        for step in (
            ("set-cluster", "test", *server),
            ("set-credentials", "admin", f"--token={token}"),
            ("set-context", "test", "--cluster=test", "--user=admin", f"--namespace={NAMESPACE}"),
            ("use-context", "test"),
        ):
            host.run(tool("kubectl"), "config", *step)
        host.start(tool("etcd"), f"--data-dir={folder}/etcd")
        host.start(
            tool("kube-apiserver"),
            "--etcd-servers=http://127.0.0.1:2379",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=10.96.0.0/24",
            f"--tls-cert-file={folder}/api/server.pem",
            f"--tls-private-key-file={folder}/api/server.key",
            f"--token-auth-file={folder}/tokens.csv",
            f"--service-account-key-file={folder}/api/client.pem",
            f"--service-account-signing-key-file={folder}/api/client.key",
            "--service-account-issuer=test",
        )
        ready = ("kubectl", "get", "--raw=/readyz")
        eventually(lambda: host.run(*ready, check=False).stdout == "ok", explain=host.logs)
        host.start(
            tool("kube-controller-manager"),
            f"--kubeconfig={folder}/config",
            "--controllers=statefulset,deployment,replicaset,serviceaccount",
            "--leader-elect=false",
            "--secure-port=0",
        )
        host.run("kubectl", "create", "namespace", NAMESPACE)
        labels = (f"pod-security.kubernetes.io/{mode}=restricted" for mode in ("enforce", "warn"))
        host.run("kubectl", "label", "namespace", NAMESPACE, *labels)
        host.run("kubectl", "create", "secret", "generic", "keys", "--from-file=keys")
        yield host


def objects(host, *query):
    return json.loads(host.run("kubectl", "get", *query, "--output=json").stdout)["items"]


def test_the_api_server_validates_strictly(tool, kubernetes):
    values = {"shards.count": 3, "shards.replicas": 2, "taxonomy.enabled": "true"}
    extras = {"image.pullSecrets[0]": "pull", "env.TAXOBAYES_MAX_STREAMS": 8, "nodeSelector.a": "b"}
    flags = [f"--namespace={NAMESPACE}", *settings(REQUIRED | values | extras)]
    run(tool("helm"), "lint", "--strict", CHART, *flags)
    text = run(tool("helm"), "template", "x" * 40, CHART, *flags).stdout
    apply = ["kubectl", "apply", "--dry-run=server", "--validate=strict", "--warnings-as-errors"]
    accepted = kubernetes.run(*apply, "--filename=-", input=text).stdout
    assert accepted.count("statefulset") == accepted.count("poddisruptionbudget") == 3
    for good, bad in (("readinessProbe", "readyProbe"), ("runAsNonRoot: true", "runAsNonRoot: no")):
        spoiled = text.replace(good, bad)
        assert kubernetes.run(*apply, "--filename=-", input=spoiled, check=False).returncode


@pytest.mark.parametrize("name", [*REQUIRED, "shards.count", "shard"])
def test_a_missing_or_unknown_value_is_named(tool, name):
    done = run(tool("helm"), "template", CHART, *settings(REQUIRED | {name: ""}), check=False)
    assert done.returncode and name.split(".")[-1] in done.stderr


def test_numbers_in_a_values_file_keep_their_digits(tool, tmp_path):
    template = [tool("helm"), "template", CHART, *settings(REQUIRED), "--values", tmp_path / "v"]
    (tmp_path / "v").write_text("env: {TAXOBAYES_MAX_MEMORY: 8000000000, TAXOBAYES_SPOOL: /a b}")
    text = run(*template).stdout
    assert 'value: "8000000000"' in text and 'value: "/a b"' in text
    (tmp_path / "v").write_text("image: {tag: 1.10}")
    assert "tag" in run(*template, check=False).stderr


def podman_flags(pod, secret, folder):
    """What a kubelet would make of a pod. `folder` stands for the database's volume."""
    spec, (container,) = pod["spec"], pod["spec"]["containers"]
    user = "{runAsUser}:{runAsGroup}".format(**spec["securityContext"])
    flags = [f"--user={user}", "--read-only", "--read-only-tmpfs=false", "--cap-drop=all"]
    flags += ["--env={name}={value}".format(**it) for it in container["env"]]
    volumes = {volume["name"]: volume for volume in spec["volumes"]}
    for mount in container["volumeMounts"]:
        volume = volumes[mount["name"]]
        source = folder / pod["metadata"]["name"] / mount["name"]
        source.mkdir(parents=True)
        for item in volume.get("secret", {}).get("items", []):
            (source / item["path"]).write_bytes(base64.b64decode(secret["data"][item["key"]]))
        source = folder / "volume" if "persistentVolumeClaim" in volume else source
        run("chown", "--recursive", user, source)
        access = "ro" if mount.get("readOnly") else "rw"
        flags.append(f"--volume={source}:{mount['mountPath']}:{access}")
    return flags


def dns_names(pod, services):
    spec, labels = pod["spec"], pod["metadata"]["labels"].items()
    names = [it["metadata"]["name"] for it in services if it["spec"]["selector"].items() <= labels]
    if spec.get("subdomain") in names:
        names.append(f"{spec['hostname']}.{spec['subdomain']}")
    return [f"{name}.{NAMESPACE}.svc" for name in names]


def test_the_installed_pods_classify(tool, podman, image, kubernetes, world, expected, tmp_path):
    host, network = kubernetes, f"taxobayes-test-{os.getpid()}"
    values = REQUIRED | {"credentials.mutualTls": "true", "taxonomy.enabled": "true"}
    host.run(tool("helm"), "install", "tb", CHART, *settings(values))
    eventually(lambda: len(objects(host, "pods")) == 5, explain=host.logs)
    pods, services = objects(host, "pods"), objects(host, "services")
    (secret,) = objects(host, "secrets", "--field-selector=metadata.name=keys")
    api.build(tmp_path / "volume/db", world.table(), world.taxonomy, shards=2)

    host.run(podman, "network", "create", "--internal", network)
    launch = [podman, "run", f"--network={network}"]
    client = [*launch, "--rm", "--user=0", f"--volume={host.folder}/keys:/keys:ro"]
    client += [f"--volume={world.folder}:/world:ro", f"--volume={tmp_path}:/data"]
    client += ["--env=TAXOBAYES_CREDENTIALS=/keys", image]
    try:
        for pod in pods:
            flags = podman_flags(pod, secret, tmp_path)
            flags += [f"--network-alias={name}" for name in dns_names(pod, services)]
            host.run(*launch, "--detach", *flags, image, *pod["spec"]["containers"][0]["command"])
        for pod in pods:
            name, (container,) = dns_names(pod, services)[-1], pod["spec"]["containers"]
            ports = {port["name"]: port["containerPort"] for port in container["ports"]}
            urls = [
                f"{it['scheme']}://{name}:{ports[it['port']]}{it['path']}"
                for it in (container[key]["httpGet"] for key in container if key.endswith("Probe"))
            ]
            fetch = "import sys, urllib.request as r; [r.urlopen(url) for url in sys.argv[1:]]"
            host.run(*client, "taxobayes", "health", f"{name}:{ports['grpc']}", "--wait=120")
            host.run(*client, "env", "SSL_CERT_FILE=/keys/ca.pem", "python3", "-c", fetch, *urls)
        address = f"grpc://tb-coordinator.{NAMESPACE}.svc:50051"
        host.run(*client, "taxobayes", "classify", address, "/world/reads.fa", "--out=served")
    finally:
        host.run(podman, "network", "rm", "--force", network)  # and its containers
    assert results(tmp_path / "served") == expected
