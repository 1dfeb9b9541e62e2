import shutil

from tests.benchmarks.bare import Bare


def load_from(site, model, folder):
    """The worker's model, read back from the embedded site's store."""
    listing = f"print(*(f.name + ' ' + f.blob_id for f in ModelFile.objects.filter(model='{model}')), sep='\\n')"
    folder.mkdir()
    for name, sha256 in map(str.split, site.run("manage", "shell", "-v0", "-c", listing).stdout.splitlines()):
        shutil.copyfile(next(site.folder.rglob(sha256)), folder / name)
    return Bare(folder).predictor
