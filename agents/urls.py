from django.urls import path

from agents import runs, views

urlpatterns = [
    path("runs/", views.run_list, name="runs"),
    path("runs/<uuid:run_id>/", views.run_detail, name="run"),
    path("runs/<uuid:run_id>/after/<int:seen>/", views.run_updates, name="run-updates"),
    path("runs/<uuid:run_id>/messages/", views.add_message, name="run-message"),
    path("runs/<uuid:run_id>/retry/", views.operate, {"operation": runs.retry}, "run-retry"),
    path(
        "runs/<uuid:run_id>/withdraw/", views.operate, {"operation": runs.withdraw}, "run-withdraw"
    ),
    path(
        "runs/<uuid:run_id>/handled/",
        views.operate,
        {"operation": runs.mark_handled},
        "run-handled",
    ),
]
