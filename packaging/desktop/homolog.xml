<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-homolog">
    <comment>Homolog project</comment>
    <sub-class-of type="application/x-hdf"/>
    <icon name="homolog"/>
    <glob pattern="*.homolog"/>
  </mime-type>
</mime-info>
