"""The rules that turn what ranks did into answers. They are pure: no I/O, threads or printing."""
