import json

from graticule_domain.kinds import Kind
from graticule_domain.labels import LabelFrame
from graticule_vision.layouts.contents import ImageFile, LabelFile, Problems
from graticule_vision.layouts.reading import Upload, read_layout


def laid_out(files, images=("images/a.png",), kind="segmentation", size=(200, 100), orientation=1, frame="auto"):
    """The images as the files describe them, and all messages. A file is bytes, text or JSON."""
    label_files = []
    for path, content in files.items():
        content = content if isinstance(content, bytes | str) else json.dumps(content)
        content = content if isinstance(content, bytes) else content.encode(errors="replace")
        label_files.append(LabelFile(path, len(content), lambda content=content: content))
    described, problems = [ImageFile(path, size, orientation) for path in images], Problems()
    read_layout(Upload(Kind(kind), described, label_files, LabelFrame(frame)), problems)
    return described, " ".join(problem.message for problem in problems.found)
