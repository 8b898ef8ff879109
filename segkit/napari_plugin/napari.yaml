name: segkit
display_name: segkit
categories: [Segmentation, Measurement]
contributions:
  commands:
    - id: segkit.widget
      title: Segment, classify and measure
      python_name: segkit.napari_plugin.widget:Widget
  widgets:
    - command: segkit.widget
      display_name: Segment, classify and measure
