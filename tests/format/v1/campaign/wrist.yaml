image_width: 48
image_height: 36
camera_name: wrist
camera_matrix: {rows: 3, cols: 3, data: [41.5, 0, 23.7, 0, 41.2, 18.1, 0, 0, 1]}
distortion_model: plumb_bob
distortion_coefficients: {rows: 1, cols: 5, data: [0.01, -0.02, 0, 0, 0]}
rectification_matrix: {rows: 3, cols: 3, data: [1, 0, 0, 0, 1, 0, 0, 0, 1]}
projection_matrix: {rows: 3, cols: 4, data: [41.5, 0, 23.7, 0, 0, 41.2, 18.1, 0, 0, 0, 1, 0]}
