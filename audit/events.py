from audit.log import Kind

SETTINGS_CREATED = Kind("settings.created", "created the {model} “{name}”")
SETTINGS_CHANGED = Kind("settings.changed", "changed {fields} of the {model} “{name}”")
SETTINGS_DELETED = Kind("settings.deleted", "deleted the {model} “{name}”")
