extends: similarity
title: "The slides' four generators on Fashion-MNIST"
settings: {data: fashion_mnist}
