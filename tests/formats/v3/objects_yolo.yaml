# segkit_format_version: 1
names:
  0: "object"
