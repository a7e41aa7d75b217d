# m is 11 tiles, so g steps through the GPU's 132 multiprocessors. Only clusters of one run: a cluster of two
# gains little, and idles a block where m is an odd number of tiles, which the table's sizes do not show.
version: 1
problems:
  - &widths {m: 1408, g: [1, 2, 3, 4, 6, 7, 9, 12, 15, 18, 24, 30, 36, 48, 96], n: [256, 1024, 4096], k: [64, 128], o: [64, 128]}
  - {<<: *widths, g: [3, 12, 48], n: 1024, k: 256, o: [128, 256]}
