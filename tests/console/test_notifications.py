import json

from playwright.sync_api import expect

from support.broker import free_port
from support.service import Service
from support.webhook import Receiver


def test_a_test_is_sent_and_each_destination_says_how_it_went(tmp_path, page):
    with Receiver() as phone:
        urls = [f"json://127.0.0.1:{port}/s3cret" for port in (phone.port, free_port())]
        with Service(tmp_path, env={"HEATTRAIL_NOTIFY": json.dumps(urls)}) as service, page.context:
            page.goto(service.url)
            page.get_by_role("button", name="Notifications").click()
            page.get_by_role("button", name="Send a test").click()
            dialog = page.get_by_role("dialog")
            expect(dialog).to_contain_text("Notification 1 (JSON): sent.")
            expect(dialog).to_contain_text("Notification 2 (JSON): cannot connect")
            assert "s3cret" not in page.content()
    assert [message["title"] for message in phone.taken()] == ["A test from heattrail"]
