version: 1
operators:
  products: {blueprint: products.yaml}
