"""A form with every setting, built from the library's own declarations."""

from dataclasses import asdict
from typing import Any

import qt
from slicer.i18n import tr as _

from LiverFuzzySegLib.settings import DESCRIPTIONS, LESIONS, Description, Settings, idle_settings

from ...library_texts import translated
from ..controls import button, checkBox, quietly, require
from ..section import Section
from ..state import PanelState

_DEFAULTS = {name: value for name, value in asdict(Settings()).items() if name != "method"}
_FINE = 0.01  # a setting whose default is below this needs all its decimals


class SettingsSection(Section):
    """No setting needs touching.

    Attributes
    ----------
    fields
        The widget of each setting, by its name.
    """

    def __init__(self, state: PanelState) -> None:
        super().__init__(state, _("Settings"))
        self.fields: dict[str, Any] = {}
        forms: dict[str, Any] = {}
        for name in sorted(_DEFAULTS, key=lambda name: DESCRIPTIONS[name].group != LESIONS):
            description = DESCRIPTIONS[name]
            if description.group not in forms:
                group = qt.QGroupBox(translated(description.group))
                forms[description.group] = qt.QFormLayout(group)
                forms[description.group].setVerticalSpacing(2)
                self.layout.addRow(group)
            self.fields[name] = self._addField(forms[description.group], name, description, _DEFAULTS[name])
        self.resetButton = button(_("Reset"), _("Put these settings back to their defaults."), self._reset)
        self.layout.addRow(self.resetButton)
        self._shown: dict[str, Any] = {}

    def refresh(self) -> None:
        settings = self.state.settings()
        idle = idle_settings(settings)
        for name, field in self.fields.items():
            require(field, translated(idle[name]) if name in idle else "")
            if settings[name] != self._shown.get(name):  # setting the same value would undo half-typed text
                with quietly(field):
                    setattr(
                        field, "checked" if isinstance(_DEFAULTS[name], bool) else "value", settings[name]
                    )
        self._shown = settings
        changed = any(settings[name] != default for name, default in _DEFAULTS.items())
        self.box.text = _("Settings (changed)") if changed else _("Settings")

    def _addField(self, form: Any, name: str, description: Description, default: Any) -> Any:
        def store(value: Any) -> None:
            self._shown[name] = value
            self.state.setSettings(**{name: value})

        if description.limits is None:
            field = checkBox(translated(description.label), translated(description.help))
            field.connect("toggled(bool)", store)
            form.addRow(field)
            return field
        low, high = description.limits
        if isinstance(default, int):
            field = qt.QSpinBox()
            field.setRange(int(low), int(high))
            field.connect("valueChanged(int)", store)
        else:
            field = qt.QDoubleSpinBox()
            field.decimals = 9 if default < _FINE else 2
            field.setRange(low, high)
            field.singleStep = (
                default if default < _FINE else 0.05 if high <= 1 else 0.1 if high <= 10 else 0.5
            )
            field.connect("valueChanged(double)", store)
        limits = _("From {low:g} to {high:g}; the default is {default:g}.").format(
            low=low, high=high, default=default
        )
        field.toolTip = f"{translated(description.help)} {limits}"
        field.setFixedWidth(field.fontMetrics().horizontalAdvance("0" * 16))
        label = qt.QLabel(f"{translated(description.label)}:")
        label.minimumWidth = label.fontMetrics().horizontalAdvance("0" * 20)  # lines up the groups
        form.addRow(label, field)
        return field

    def _reset(self) -> None:
        self.state.setSettings(**_DEFAULTS)
