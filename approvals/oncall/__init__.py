"""Who is on call, and telling them. Being on call or being told gives nobody a say."""
