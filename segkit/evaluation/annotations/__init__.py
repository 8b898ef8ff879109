"""labelme and COCO annotations, read as class masks."""
