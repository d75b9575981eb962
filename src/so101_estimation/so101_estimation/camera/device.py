"""Taking images with a webcam."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from so101_estimation.camera.board import Image
from so101_estimation.camera.lens import CameraError, opencv

STALE_FRAMES = 5  # V4L2 queues four


@contextmanager
def open_camera(device: str, size: tuple[int, int] | None) -> Iterator[Callable[[], Image]]:
    cv2 = opencv()
    video = cv2.VideoCapture(int(device) if device.isdigit() else device)

    def photograph() -> Image:
        for _ in range(STALE_FRAMES):
            video.grab()
        taken, image = video.read()
        if not taken:
            raise CameraError(
                f"the camera {device} gives no image; check --camera, and close other programs "
                "that use it"
            )
        if size and image.shape[1::-1] != size:
            raise CameraError(
                f"the camera {device} gives {image.shape[1]} x {image.shape[0]}, not --size "
                f"{size[0]} {size[1]}; choose a size that it offers"
            )
        return image

    try:
        if size:
            video.set(cv2.CAP_PROP_FRAME_WIDTH, size[0])
            video.set(cv2.CAP_PROP_FRAME_HEIGHT, size[1])
        photograph()
        yield photograph
    finally:
        video.release()
