from django import forms
from django.contrib.auth.forms import UserCreationForm

from graticule.accounts.models import Role, User
from graticule_domain import limits


class FirstAdminForm(UserCreationForm):
    class Meta:
        model = User
        fields = ["username"]


class ProjectForm(forms.Form):
    name = forms.CharField(label="Project name", max_length=limits.NAME_CHARACTERS)


class MemberForm(forms.Form):
    username = forms.CharField(label="User name")
    role = forms.TypedChoiceField(
        choices=Role.choices, coerce=lambda value: Role(int(value)), empty_value=None, required=False
    )


class UserForm(forms.Form):
    username = forms.CharField(label="User name")
    is_admin = forms.BooleanField(label="Site admin", required=False)
