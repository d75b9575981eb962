"""What a script asks of its base that is answered at once, on the thread that hears it."""

from so101.api.messages import Request
from so101.session.loop import Session
from so101.tasks.drive import wheels_in

BASE_REQUESTS = ("read_base", "imu", "sightings", "drive_at")


def answer_base(session: Session, request: Request) -> object:
    (base, tracker), given = wheels_in(session), request.arguments
    match request.name:
        case "imu":
            tracker.add_imu(request.came, given["rates"], given["felt"])
        case "sightings":
            tracker.add_sightings(given["seen"])
        case "drive_at":
            base.drive(**given)
    return tracker.state if request.name == "read_base" else None
