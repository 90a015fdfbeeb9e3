from django.urls import path

from approvals.oncall import views

urlpatterns = [
    path("on-call/", views.index, name="on-call"),
    path("on-call/<int:group_id>/", views.switch, name="on-call-switch"),
    path("on-call/test/", views.send_test, name="on-call-test"),
]
