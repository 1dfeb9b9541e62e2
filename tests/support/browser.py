from playwright.sync_api import expect

from tests.support.services import program


def drop(page, path):
    """A real drag from the desktop, which is the only way a folder reaches a page."""
    page.locator(".drop").wait_for()
    page.wait_for_load_state()
    page.locator(".drop").scroll_into_view_if_needed()
    box = page.locator(".drop").bounding_box()
    session = page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": step, "x": box["x"] + 20, "y": box["y"] + 20, "data": data})


def loaded(image):
    image.scroll_into_view_if_needed()
    expect(image).not_to_have_js_property("naturalWidth", 0)


def on_viewer(page, size, point):
    """Where a point of the image is on the screen, while the whole image is in view."""
    box = page.locator("#viewer").bounding_box()
    zoom = min(box["width"] / size[0], box["height"] / size[1])
    return [
        box[start] + box[side] / 2 + (place - extent / 2) * zoom
        for start, side, place, extent in zip("xy", ("width", "height"), point, size, strict=True)
    ]


def launch_chromium(playwright):
    return playwright.chromium.launch(
        executable_path=program("chromium", "chromium-browser", "google-chrome"),
        args=["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"],
    )
