"""A Kubernetes API server with its etcd. There is no node, so no pod is ever scheduled."""

import json
import subprocess
from contextlib import contextmanager

from tests.k8s.manifests import tool
from tests.support.processes import Process, free_port
from tests.support.servers import Certificates

_TOKEN = "token-of-the-test-api-server"


class ApiServer(Process):
    def __init__(self, folder, etcd_url):
        port, tls, tokens = free_port(), Certificates(folder / "tls"), folder / "tokens.csv"
        tokens.write_text(f"{_TOKEN},admin,1,system:masters\n")
        options = {
            "etcd-servers": etcd_url,
            "bind-address": "127.0.0.1",
            "advertise-address": "127.0.0.1",
            # It would refuse to publish a loopback address as its own.
            "endpoint-reconciler-type": "none",
            "secure-port": port,
            "tls-cert-file": tls.cert,
            "tls-private-key-file": tls.key,
            "token-auth-file": tokens,
            "service-account-issuer": "https://127.0.0.1",
            "service-account-key-file": tls.cert,
            "service-account-signing-key-file": tls.key,
            "service-cluster-ip-range": "10.0.0.0/24",
        }
        command = [tool("kube-apiserver"), *(f"--{k}={v}" for k, v in options.items())]
        super().__init__(command, folder / "api-server.log", port)
        self._client = [
            *(tool("kubectl"), "--kubeconfig=/dev/null", f"--cache-dir={folder / 'cache'}"),
            *(f"--server=https://127.0.0.1:{port}", f"--certificate-authority={tls.ca}"),
            *(f"--token={_TOKEN}", "--namespace=endoparse", "--warnings-as-errors"),
        ]

    def kubectl(self, *arguments, objects=None):
        listed = {"apiVersion": "v1", "kind": "List", "items": objects}
        command = [*self._client, *arguments, *(["--filename=-"] if objects else [])]
        return subprocess.run(command, input=json.dumps(listed), capture_output=True, text=True)

    def is_ready(self):
        return super().is_ready() and self.kubectl("get", "--raw=/readyz").returncode == 0


@contextmanager
def api_server(folder):
    port = free_port()
    url, peers = f"http://127.0.0.1:{port}", f"http://127.0.0.1:{free_port()}"
    options = [f"--listen-client-urls={url}", f"--advertise-client-urls={url}"]
    etcd = [tool("etcd"), f"--data-dir={folder / 'etcd'}", f"--listen-peer-urls={peers}", *options]
    with Process(etcd, folder / "etcd.log", port), ApiServer(folder, url) as server:
        yield server
