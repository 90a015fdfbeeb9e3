from audit.log import Kind

INSTALLED = Kind("installation.created", "set up this installation ({purpose})")
SIGNED_IN = Kind("user.signed_in", "signed in")
PASSWORD_SET = Kind("user.password_set", "set the password of {username}")
