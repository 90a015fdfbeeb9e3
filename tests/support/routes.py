"""Every route that the URL configuration holds."""

import re
from dataclasses import dataclass

from django.contrib import admin
from django.urls import URLResolver, get_resolver, reverse


@dataclass(frozen=True)
class Route:
    name: str
    parameters: tuple[str, ...]

    def url(self, **values):
        return reverse(self.name, kwargs={name: values[name] for name in self.parameters})

    @property
    def admin_page(self):
        """The model and the kind of page, if Django's admin made this route for a model."""
        found = re.fullmatch(r"admin:(\w+)_(changelist|add|change|history|delete)", self.name)
        models = {
            f"{each._meta.app_label}_{each._meta.model_name}": each for each in admin.site._registry
        }
        return (models[found[1]], found[2]) if found and found[1] in models else None


def every_route(patterns=None, namespace="", outer=()):
    for each in get_resolver().url_patterns if patterns is None else patterns:
        parameters = (*outer, *each.pattern.regex.groupindex)
        if isinstance(each, URLResolver):
            inner = f"{each.namespace}:" if each.namespace else ""
            yield from every_route(each.url_patterns, namespace + inner, parameters)
        elif each.name:
            yield Route(namespace + each.name, parameters)
        # Admin's only unnamed routes are its 404 page and its redirects from old addresses.
        elif not (namespace == "admin:" and parameters in [("url",), ("object_id",)]):
            raise AssertionError(f"Give {each.pattern} a name, so that it can be walked.")
