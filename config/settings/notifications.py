"""Mail, the outbox and reminders."""
