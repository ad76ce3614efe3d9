import pytest

from ecs_audio_backends.device import connection, host, stream
from tests.backends.device.fake import FakeProvider


@pytest.fixture
def provider(monkeypatch):
    """Takes PortAudio's place in this process, with no device attached yet."""
    fake = FakeProvider()
    fake.host = host.Host(fake)
    monkeypatch.setattr(host, "_host", fake.host)
    monkeypatch.setattr(connection, "RETRY_SECONDS", 0.1)
    monkeypatch.setattr(connection, "FOLLOW_SECONDS", 0.02)
    monkeypatch.setattr(stream, "WAKING_SECONDS", 0.0)
    yield fake
    for device in fake.attached:
        device.awake.set()
    fake.host.shut_down()
    assert not fake.restarted_under_a_stream
