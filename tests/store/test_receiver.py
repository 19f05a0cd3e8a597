"""The definition of a webhook. No connection is made."""

import pytest
from pydantic import ValidationError

from crowdwatch.errors import InputError, explain
from crowdwatch.store.receiver import Webhook, refuse_link_local

LINK_LOCAL = ["169.254.1.1", "2851995905", "0xa9fe0101", "0251.0376.1.1", "169.254.257"]
LINK_LOCAL += ["169.254.1.1.", "fe80::1", "fe80::1%eth0", "::ffff:169.254.1.1"]


@pytest.mark.parametrize("host", LINK_LOCAL)
def test_link_local_is_refused_however_it_is_written(host):
    with pytest.raises(InputError, match="link-local"):
        refuse_link_local(host)


@pytest.mark.parametrize(
    "host", ["127.0.0.1", "10.0.0.7", "[::1]", "[fd00::7]", "hooks.example", "bücher.example"]
)
def test_the_sites_own_network_is_allowed(host):
    webhook = Webhook(url=f" http://user:hidden@{host}:8080/hidden?hidden ")
    assert webhook.address.startswith("http://")
    assert webhook.address.endswith(":8080")
    assert "hidden" not in webhook.address + repr(webhook) + webhook.model_dump_json()


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"url": "http://169.254.1.1/hidden"}, "link-local"),
        ({"url": "http://[fe80::1]/hidden"}, "link-local"),
        ({"url": "file:///hidden"}, "must look like"),
        ({"url": "hooks.example/hidden"}, "must look like"),
        ({"url": "http://a b/hidden"}, "must look like"),
        ({"url": "http://a:0/hidden"}, "must look like"),
        ({"url": "http://a:99999/hidden"}, "must look like"),
        ({"url": "http://xn--/hidden"}, "must look like"),
        ({"secret": "hidden"}, "base64"),
        ({"headers": {"X-Key": "hidden\r\nHost: b"}}, "one line"),
        ({"headers": {"Webhook-Id": "hidden"}}, "set by crowdwatch"),
        ({"headers": {"a b": "hidden"}}, "name"),
    ],
)
def test_a_mistake_is_named_and_the_value_is_not(fields, cause):
    with pytest.raises(ValidationError) as error:
        Webhook(**{"url": "http://hooks.example/", **fields})
    assert cause in explain(error.value)
    assert "hidden" not in explain(error.value) + str(error.value)


def test_an_update_keeps_what_it_omits_unless_the_host_changed():
    old = Webhook(url="https://a.example/one", headers={"X-Key": "k"})
    assert old.changed({"name": "n", "url": old.address}).secrets() == old.secrets()
    assert old.changed({"url": "https://a.example/two"}).headers == old.headers
    moved = old.changed({"url": "https://b.example/one"})
    assert (moved.id, moved.headers) == (old.id, {})
    assert moved.secret != old.secret
