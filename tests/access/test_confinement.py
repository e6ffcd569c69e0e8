def test_the_api_opens_nothing_outside_the_media_folder(service, walk_tiff):
    outside = service.data / "outside.tiff"
    outside.write_bytes(walk_tiff.read_bytes())
    (service.media / "link.tiff").symlink_to(outside)
    (service.media / "folder").mkdir()
    (service.media / "folder/1.tiff").symlink_to(outside)
    (service.media / "list.mp4").write_text("ffconcat version 1.0\nfile link.tiff\n")
    for fields in [
        {"source": str(outside)},
        {"source": "../outside.tiff"},
        {"source": "link.tiff"},
        {"source": "folder"},
        {"source": "list.mp4"},
        {"source": f"file://{outside}"},
        {"source": "pipe://-?size=640x480"},
        {"source": "walk.tiff", "calibration": "../outside.tiff"},
    ]:
        assert service.api.post("/streams", json={"id": "a", **fields}).status_code == 422, fields
