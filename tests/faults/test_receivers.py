"""Receivers in trouble, and receivers behind TLS."""

import ssl
import subprocess

from tests.faults.deployment import eventually
from tests.support.loops import Feeder, counting_camera
from tests.support.processes import free_port, program


def behind_tls(receiver, folder, name, address="127.0.0.1"):
    """Its URL, and its self-signed certificate for `address`."""
    key, certificate = folder / f"{name}.key", folder / f"{name}.crt"
    request = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name}"
    files = ["-keyout", key, "-out", certificate, "-addext", f"subjectAltName=IP:{address}"]
    subprocess.run([program("openssl"), *request.split(), *files], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    receiver.socket = context.wrap_socket(receiver.socket, server_side=True)
    return receiver.url.replace("http:", "https:"), certificate.read_text()


def errors(api, webhook_id):
    deliveries = api.http.get(f"/webhooks/{webhook_id}/deliveries").json()["items"]
    return [delivery["error"] for delivery in deliveries if delivery["error"]]


def test_only_a_trusted_certificate_gets_the_alert_and_no_receiver_holds_it_up(
    deployment, store, tmp_path
):
    trusted, unknown, misnamed, silent, endless = (deployment.receiver() for _ in range(5))
    silent.status, endless.status = "silent", "endless"
    urls = {"down": f"http://127.0.0.1:{free_port()}", "silent": silent.url, "endless": endless.url}
    urls["trusted"], first = behind_tls(trusted, tmp_path, "trusted")
    urls["misnamed"], second = behind_tls(misnamed, tmp_path, "misnamed", "127.0.0.2")
    urls["unknown"], _ = behind_tls(unknown, tmp_path, "unknown")
    (authorities := tmp_path / "authorities.pem").write_text(first + second)
    api = deployment.start("api", {"SSL_CERT_FILE": str(authorities)}).ready()
    for id, url in urls.items():
        api.add("/webhooks", {"id": id, "url": url})
    store.cameras.create(counting_camera())

    Feeder(store).show(12, 12, 0, 0, 0, 0)
    for receiver in (trusted, endless):
        receiver.wait_for("alert.resolved", metric="count")
    for id in ("unknown", "misnamed"):
        assert "certificate verify failed" in eventually(lambda id=id: errors(api, id))[0]
    assert eventually(lambda: silent.requests) and not unknown.requests + misnamed.requests
