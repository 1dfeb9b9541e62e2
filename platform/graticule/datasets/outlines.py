from graticule.accounts.models import User
from graticule.datasets.models import Image
from graticule.jobs import services as jobs
from graticule.jobs.models import Job, Queue, Task
from graticule_domain.errors import Refusal
from graticule_domain.geometry import Box


def request_outline(*, image: Image, user: User, x: float, y: float, view: Box | None) -> Job:
    """It goes to `bulk`, because a first click takes seconds on a CPU and must not hold up a production line."""
    if not (0 <= x < image.width and 0 <= y < image.height):
        raise Refusal(f"The point is outside the {image.width} × {image.height} image. Click on the object.")
    return jobs.submit(
        project_id=image.project_id,
        user_id=user.pk,
        task=Task.OUTLINE,
        queue=Queue.BULK,
        title=f"Outline an object in {image.name}",
        payload={"image": str(image.pk), "point": [x, y], "view": view or [0, 0, image.width, image.height]},
    )
