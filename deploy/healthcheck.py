"""The image's health check, for any role. It imports little, because it runs every ten seconds."""

import os
import ssl
import sys
from http.client import HTTPConnection, HTTPSConnection

port = int(os.environ["CROWDWATCH_PORT"])
if os.environ.get("CROWDWATCH_TLS_PEM"):
    # The certificate names the site, not loopback.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    connection: HTTPConnection = HTTPSConnection("127.0.0.1", port, timeout=5, context=context)
else:
    connection = HTTPConnection("127.0.0.1", port, timeout=5)
try:
    connection.request("GET", "/healthz")
    status = connection.getresponse().status
except OSError as error:
    sys.exit(f"/healthz does not answer: {error}")
sys.exit(0 if status == 200 else f"/healthz answers {status}")
