from audit.log import Kind

SETTINGS_CREATED = Kind("settings.created", "created the {model} “{name}”")
SETTINGS_CHANGED = Kind("settings.changed", "changed {fields} of the {model} “{name}”")
SETTINGS_DELETED = Kind("settings.deleted", "deleted the {model} “{name}”")

RESEALED = Kind("audit.resealed", "sealed the whole log anew, in place of the head {former_head}")
