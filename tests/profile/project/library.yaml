version: 1
operators:
  twice: {blueprint: twice.yaml, choices: all}
