from django.urls import path

from agents.erasure import views

urlpatterns = [path("erasure/", views.erasure, name="erasure")]
