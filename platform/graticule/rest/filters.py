import django_filters


class ProjectFilter(django_filters.FilterSet):
    # Not a model choice, whose error would tell which project ids exist.
    project = django_filters.UUIDFilter()
