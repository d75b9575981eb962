# A wall to the left of the folded arm. `so101 move 0.2 0.16 0.04 --scene THIS` goes over it.
table: 0.0
obstacles:
  - name: wall
    shape: box
    position: [0.25, 0.07, 0.08]
    size: [0.2, 0.02, 0.16]
