extends: conditional
title: "The slides' conditional generation on Fashion-MNIST"
settings: {data: fashion_mnist}
