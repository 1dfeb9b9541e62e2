import django_filters

from graticule.rest.filters import ProjectFilter


class ResultFilter(ProjectFilter):
    model = django_filters.UUIDFilter()
    serial = django_filters.CharFilter()
    lot = django_filters.CharFilter()
    specimen = django_filters.CharFilter()
    updated_since = django_filters.IsoDateTimeFilter(
        field_name="updated_at",
        lookup_expr="gte",
        error_messages={"invalid": "Write it like 2027-01-31T12:00:00Z; in an address, + is %2B."},
    )
