import io
import math

import numpy as np
import pytest
from PIL import Image

from support import yard
from support.service import Service

MAP_M = (597_000, 6_643_000)  # a national grid's coordinates


def picture(kind, mode="RGB", size=(40, 20), colour="red", **options):
    Image.new(mode, size, colour).save(content := io.BytesIO(), kind, **options)
    return content.getvalue()


def plans(service):
    return {plan["id"]: plan for plan in service.call("GET", "/plans")}


def traffic(service, plan="site", query=""):
    return np.reshape(service.call("GET", f"/plans/{plan}/traffic?{query}")["cells"], (-1, 3))


def off_circles_m(cells, shift_m):
    """The mean distance of the time spent from where the people really walked."""
    places = cells[:, :2] - shift_m
    misses = [abs(np.hypot(*(places - middle).T) - yard.RADIUS_M) for middle in yard.CIRCLES]
    return np.average(np.min(misses, axis=0), weights=cells[:, 2])


def test_a_site_is_calibrated_mapped_recalibrated_and_restarted(tmp_path):
    tokens = {"HEATTRAIL_TOKEN": "m" * 32, "HEATTRAIL_VIEWER_TOKEN": "v" * 32}
    ground = {"size": yard.SIZE, "points": yard.ground_points()}
    with Service(tmp_path, env=tokens) as service:
        service.api.headers["Authorization"] = "Bearer " + "m" * 32
        assert list(plans(service)) == ["site"]
        corners = [yard.VIEW.to_picture(*place) for place in yard.PLACES[:4]]
        zone = {"name": "lawn", "kind": "zone", "points": corners}
        yard.add_yard(service, "a", rules=[zone])
        yard.step_through(service, "a")
        assert plans(service)["site"]["streams"] == []

        estimate = service.call("POST", "/streams/a/ground/estimate", {"hfov_deg": 50})
        assert {key: estimate[key] for key in yard.MOUNTING} == pytest.approx(yard.MOUNTING, 0.1)
        service.call("PATCH", "/streams/a", {"ground": estimate})
        assert [len(plan["streams"]) for plan in plans(service).values()] == [1, 0]
        assert list(plans(service)) == ["camera.a", "site"]

        service.call("PATCH", "/streams/a", {"ground": ground})
        (shown,) = plans(service)["site"]["streams"]
        assert shown["camera"] == pytest.approx([0, 0], abs=0.1)
        assert np.allclose(shown["rules"][0]["points"], yard.PLACES[:4], atol=0.01)
        cells = traffic(service)
        assert 0.9 < cells[:, 2].sum() / (len(yard.CIRCLES) * yard.WALK_S) <= 1
        assert off_circles_m(cells, (0, 0)) < 0.3
        assert len(traffic(service, query="until=2001-01-01")) == 0
        backwards = service.api.get("/plans/site/traffic?since=2002-01-01&until=2001-01-01")
        assert "ends before it begins" in backwards.text

        service.call(
            "PATCH", "/streams/a", {"ground": ground | {"points": yard.ground_points(MAP_M)}}
        )
        assert service.api.put("/plans/site/drawing", content=picture("PNG")).is_success
        placement = {"x_m": MAP_M[0], "y_m": MAP_M[1], "width_m": 30, "rotation_deg": 10}
        service.call("PUT", "/plans/site/drawing/placement", placement)
        viewer = {"Authorization": "Bearer " + "v" * 32}
        assert service.api.get("/plans/site/drawing", headers=viewer).is_success
        for method, path in [
            ("PUT", "/plans/site/drawing"),
            ("PUT", "/plans/site/drawing/placement"),
            ("DELETE", "/plans/site/drawing"),
            ("DELETE", "/streams/a/traffic"),
        ]:
            assert service.api.request(method, path, headers=viewer).status_code == 403

    with Service(tmp_path) as service:
        service.api.headers["Authorization"] = "Bearer " + "m" * 32
        moved = traffic(service)
        assert moved[:, 2].sum() == pytest.approx(cells[:, 2].sum(), abs=0.2)
        assert off_circles_m(moved, MAP_M) < 0.3
        assert plans(service)["site"]["drawing"]["placement"] == placement

        mirrored = [[x, y, y_m, x_m] for x, y, x_m, y_m in yard.ground_points()]
        yard.add_yard(service, "b", detector=None, ground=ground | {"points": mirrored})
        assert "points of b are a mirror image" in plans(service)["site"]["problem"]
        other = ground | {"points": mirrored, "plan": "barn"}
        service.call("PATCH", "/streams/b", {"ground": other})
        facts = [(plan["y_down"], plan["problem"]) for plan in plans(service).values()]
        assert facts == [(False, None), (True, None)]

        service.call("DELETE", "/streams/a")
        yard.add_yard(service, "a", detector=None, ground=ground)
        assert len(traffic(service)) == 0


def test_a_drawing_is_only_ever_pixels(service):
    def put(content, plan="site"):
        return service.api.put(f"/plans/{plan}/drawing", content=content)

    def kept():
        reply = service.api.get("/plans/site/drawing")
        assert reply.headers["content-type"] == "image/jpeg"
        assert b"script" not in reply.content
        return Image.open(io.BytesIO(reply.content))

    turned = Image.Exif()
    turned[0x0112] = 6
    for content, size, colour in [
        (picture("PNG", "RGBA", colour=(0, 0, 0, 0)) + b"<script>", (40, 20), (255, 255, 255)),
        (picture("PNG", "I;16", colour=2**15), (40, 20), (128, 128, 128)),
        (picture("JPEG", exif=turned, comment=b"<script>"), (20, 40), (255, 0, 0)),
        (picture("WEBP", size=(8192, 8)), (4096, 4), (255, 0, 0)),
    ]:
        assert put(content).is_success
        assert kept().size == size
        assert math.dist(kept().getpixel((1, 1)), colour) < 8

    for content, status, cause in [
        (b'<svg xmlns="http://www.w3.org/2000/svg"><script/></svg>', 422, "not a whole PNG"),
        (picture("PNG", size=(300, 300))[:-200], 422, "not a whole PNG"),
        (b"", 422, "not a whole PNG"),
        (picture("PNG", "1", (10_000, 10_000), 0), 422, "over 50 megapixels"),
        (iter([bytes(2**20)] * 17), 413, "over 16 MiB"),
    ]:
        reply = put(content)
        assert (reply.status_code, cause in reply.text) == (status, True)
    assert kept().size == (4096, 4)
    assert put(picture("PNG"), "nowhere").status_code == 404
    service.call("DELETE", "/plans/site/drawing")
    assert service.api.get("/plans/site/drawing").status_code == 404
    assert list((service.data / "plans").iterdir()) == []
