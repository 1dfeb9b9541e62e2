"""The table of methods. A new method is one folder here and one line below."""

from graticule_vision.methods import transfer

METHODS = {
    method.name: method
    for method in [
        transfer.METHOD,
    ]
}
