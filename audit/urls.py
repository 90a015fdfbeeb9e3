from django.urls import path

from audit import views

urlpatterns = [
    path("audit/", views.history, name="audit"),
    path("audit/export.<slug:format_name>", views.download, name="audit-export"),
]
