"""One chat completion, the judges that it is sent to, and benchmark downloads."""
