"""NumPy's names that `stridex.numpy` leaves out, each with its reason."""

_REASONS = {
    "stridex holds booleans and numbers, not strings": "bytes_ char character flexible str_ strings",
    "stridex holds booleans and numbers, not dates": (
        "busday_count busday_offset busdaycalendar datetime64 datetime_as_string datetime_data is_busday isnat "
        "timedelta64"
    ),
    "stridex holds booleans and numbers, not records": "fromregex rec recarray record void",
    "stridex holds booleans and numbers, not objects": "frompyfunc object_",
    "XLA has no floats wider than 64 bits": "clongdouble complex192 complex256 float96 float128 longdouble",
    "stridex has one array type, with no subclasses": "asmatrix bmat ma matrix memmap",
    "its dtypes would depend on the values": "emath",
    "it works on NumPy's own arrays or memory": "core ctypeslib f2py get_include nested_iters polynomial test",
}

ABSENT = {name: reason for reason, names in _REASONS.items() for name in names.split()}


def missing(name: str) -> AttributeError:
    if name not in ABSENT:
        return AttributeError(f"module 'stridex.numpy' has no attribute {name!r}")
    return AttributeError(f"stridex.numpy has no `{name}`: {ABSENT[name]}. For that part, import NumPy itself")
