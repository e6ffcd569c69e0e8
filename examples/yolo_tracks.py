"""Track what an Ultralytics YOLO model finds in a recording, and count who crosses its middle."""

import argparse

from ultralytics import YOLO

import heattrail
from heattrail.overlay import Overlay
from heattrail.rules import Line
from heattrail_drivers import open_source


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="such as yolo11n.pt")
    parser.add_argument("source", help="a recording, a camera's URL or sim://crossing")
    options = parser.parse_args()
    model, overlay = YOLO(options.model), Overlay()

    def detect(frame: heattrail.Frame) -> heattrail.Detections:
        picture = overlay.plain(frame, "white-hot")  # 8-bit BGR, whatever the source gives
        # Weak detections help to keep a track, so the model's own threshold is set low.
        (result,) = model.predict(picture, conf=0.1, verbose=False)
        boxes = result.boxes.cpu().numpy()
        labels = [result.names[int(number)] for number in boxes.cls]
        return heattrail.Detections.from_xyxy(boxes.xyxy, boxes.conf, labels)

    with open_source(options.source) as source:
        middle, bottom = source.info.width / 2, source.info.height
        engine = heattrail.Engine(detect, rules=[Line("middle", ((middle, bottom), (middle, 0)))])
        for frame in source:
            tell(engine.step(frame))
        tell(engine.close())


def tell(step: heattrail.Step) -> None:
    for event in step.events:
        if isinstance(event, heattrail.RuleEvent) and (track := event.track):
            print(f"{step.moment.time_s:.1f} s: {track.label} {track.id} went {event.direction}")


if __name__ == "__main__":
    main()
