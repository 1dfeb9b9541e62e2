from django.contrib.auth import views as auth
from django.urls import path, re_path, reverse_lazy

from graticule.accounts import api
from graticule.accounts.views import projects, sign_in, users

page_routes = [
    path("", projects.projects, name="projects"),
    path("projects/<uuid:pk>", projects.project, name="project"),
    path("projects/<uuid:pk>/members", projects.members, name="members"),
    path("sign-in", auth.LoginView.as_view(template_name="accounts/sign_in.html"), name="sign-in"),
    path("sign-out", auth.LogoutView.as_view(), name="sign-out"),
    path("setup/<secret>", sign_in.setup, name="setup"),
    path(
        "welcome/<uidb64>/<token>",
        auth.PasswordResetConfirmView.as_view(
            template_name="accounts/welcome.html", post_reset_login=True, success_url=reverse_lazy("projects")
        ),
        name="welcome",
    ),
    path("account", users.account, name="account"),
    path(
        "account/password",
        auth.PasswordChangeView.as_view(template_name="accounts/password.html", success_url=reverse_lazy("account")),
        name="password",
    ),
    path("account/tokens/<slug:key>/revoke", users.revoke_token, name="revoke-token"),
    path("users", users.users, name="users"),
]

api_routes = [
    path("projects", api.Projects.as_view(), name="projects"),
    path("projects/<uuid:pk>", api.ProjectDetail.as_view(), name="project"),
    path("projects/<uuid:pk>/members", api.Members.as_view(), name="members"),
    re_path(r"^projects/(?P<pk>[0-9a-f-]{36})/members/(?P<username>[\w.@+-]+)$", api.Member.as_view(), name="member"),
]
