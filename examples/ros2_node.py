"""A ROS 2 node that republishes a stream's tracks as vision_msgs/Detection2DArray.

It is written for vision_msgs 4, as in Humble and later, and has not been run in ROS.
"""

import contextlib
import json
from datetime import datetime
from typing import Any

import rclpy
import zmq
from rclpy.qos import qos_profile_sensor_data
from rclpy.time import Time
from vision_msgs.msg import Detection2D, Detection2DArray, ObjectHypothesisWithPose

POLL_MS = 100


def as_message(state: dict[str, Any], frame_id: str) -> Any:
    """Stale and lost tracks are left out, since a robot would take them for the present."""
    message = Detection2DArray()
    arrived_s = datetime.fromisoformat(state["timestamp"].replace("Z", "+00:00")).timestamp()
    message.header.stamp = Time(nanoseconds=round(arrived_s * 1e9)).to_msg()
    message.header.frame_id = frame_id
    for track in [] if state["stale"] else state["tracks"]:
        if track["state"] == "lost":
            continue
        box, detection = track["box"], Detection2D(header=message.header, id=str(track["id"]))
        detection.bbox.center.position.x = box["x"] + box["w"] / 2
        detection.bbox.center.position.y = box["y"] + box["h"] / 2
        detection.bbox.size_x, detection.bbox.size_y = float(box["w"]), float(box["h"])
        result = ObjectHypothesisWithPose()
        result.hypothesis.class_id = track["label"] or ""
        result.hypothesis.score = float(track["score"])
        detection.results.append(result)
        message.detections.append(detection)
    return message


def main() -> None:
    rclpy.init()
    node = rclpy.create_node("heattrail")
    stream = node.declare_parameter("stream", "demo").value
    address = node.declare_parameter("zmq", "tcp://127.0.0.1:5556").value
    frame_id = node.declare_parameter("frame_id", "thermal_optical_frame").value
    publisher = node.create_publisher(Detection2DArray, "~/tracks", qos_profile_sensor_data)
    with zmq.Context().socket(zmq.SUB) as subscriber:
        subscriber.subscribe(f"{stream}/tracks")
        subscriber.connect(address)
        while rclpy.ok():
            if subscriber.poll(POLL_MS):
                _topic, text = subscriber.recv_multipart()
                publisher.publish(as_message(json.loads(text), frame_id))
            rclpy.spin_once(node, timeout_sec=0)


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):
        main()
