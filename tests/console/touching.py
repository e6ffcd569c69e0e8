"""A finger on a phone."""

PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}


def swipe(page, start, end):
    touch = page.context.new_cdp_session(page)
    for kind, points in {"Start": [start], "Move": [end], "End": []}.items():
        fingers = [{"x": x, "y": y} for x, y in points]
        touch.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": fingers})
        page.wait_for_timeout(150)  # a flick would fling, and the next tap only stop that
